"""From recorded calls to a few kernels.

`graph` holds the calls, `schedule` groups them, `merging` makes a kernel of each group, `costs`
estimates its time, and `partition` puts those together. A `program` runs the kernels.
"""
