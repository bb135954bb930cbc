"""The window around the pages: menus, status, and the training thread."""
