shop:
  name: Golden Greens
  currency: GBP
  locale: en_GB
  timezone: Europe/London
database:
  url: null
  ca: null
office:
  listen: 127.0.0.1
  port: 7450
  web_port: 7451
  web_certificate: null
  addresses: []
scale:
  units: kg
  max_g: '5000'
  interval_g: '2'
  driver: gpio
  dout_pin: 9
  sck_pin: 10
  spi_bus: 0
camera:
  wake_on: load
  device: null
  width: 640
  height: 480
  linger_s: 30.0
recognition:
  namer: true
  threads: 1
  learn_from_choices: true
screen:
  language: en
  containers:
  - name: Paper bag
    name_zh: 纸袋
    tare_g: '8'
  auto_confirm_s: null
  abandon_s: 60.0
  look_s: 4.0
  shutdown_command:
  - systemctl
  - poweroff
label:
  barcode: uk-price
  printer: none
  address: /dev/usb/lp0
  ask_status: true
  width_mm: 48.0
  dpi: 203
