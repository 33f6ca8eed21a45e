"""Result objects, and the folders they are saved in."""
