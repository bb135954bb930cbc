"""Icons and templates, installed as the package `emilab.resources`."""
