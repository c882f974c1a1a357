"""The web interface: server-rendered HTML and CSS, without JavaScript or external resources."""
