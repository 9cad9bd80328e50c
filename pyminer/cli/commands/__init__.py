"""One module for each family. Heavy imports go inside the commands, so that --help is quick."""
