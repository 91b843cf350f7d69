"""Has MuJoCo itself build what a file holds, where simsnap cannot write it in place."""
