"""Set-up by touch: from a new install to the first sale, on the kiosk's own screen."""
