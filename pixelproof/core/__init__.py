"""What every stage stands on: settings, paths, files and the terminal."""
