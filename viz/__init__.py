"""The explorer page's HTML, CSS and JavaScript, read by `cobweb.export`."""
