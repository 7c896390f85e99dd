"""Users' PTX and cubins. Only `module` needs a card; reading and checking are pure functions."""
