"""The HX711 ADC: its protocol, GPIO and SPI transports, and the reader subprocess."""
