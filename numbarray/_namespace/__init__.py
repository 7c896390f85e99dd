"""The public functions, a file for each chapter of the array API standard."""
