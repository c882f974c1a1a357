# shellcheck shell=bash disable=SC2034
# Installation paths and helper functions, sourced by the scripts in this directory.

INSTALL_DIRECTORY=/opt/produce-kiosk
DATA_DIRECTORY=/var/lib/produce-kiosk
BACKUP_DIRECTORY=/var/backups/produce-kiosk
ROLE_FILE=/etc/produce-kiosk/role
DATABASE_NAME=produce_kiosk
UNITS=(kiosk.service kiosk-compositor.service kiosk-office.service kiosk-backup.{service,timer})
PACKAGES=(
    python3-venv cage xwayland seatd kbd polkitd sudo tzdata util-linux-extra openssl
    libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon0
    libwayland-cursor0 libwayland-egl1
    fonts-dejavu-core fonts-inter fonts-noto-cjk fonts-noto-color-emoji
)
declare -A SYSTEM_FILES=(
    [kiosk]=/usr/local/bin/kiosk
    [udev.rules]=/etc/udev/rules.d/90-produce-kiosk.rules
    [polkit.rules]=/etc/polkit-1/rules.d/50-produce-kiosk.rules
    [journald.conf]=/etc/systemd/journald.conf.d/produce-kiosk.conf
)

log_step() { printf '\n== %s\n' "$*"; }

exit_with_error() {
    echo "${0##*/}: $*" >&2
    exit 1
}

require_root() { ((EUID == 0)) || exit_with_error "this needs root; run it with sudo"; }

# migrate_database RELEASE_DIRECTORY NAME: create or migrate a database on the local MariaDB.
migrate_database() (
    export KIOSK_HOME KIOSK_ADMIN_URL="mysql://root@localhost/$2?unix_socket=/run/mysqld/mysqld.sock"
    KIOSK_HOME=$(mktemp -d --tmpdir=/run)
    trap 'rm -rf "$KIOSK_HOME"' EXIT
    "$1/bin/kiosk" db init
)

# configure_spi PYTHON_COMMAND...: on a Pi, enable SPI0 if the scale's driver uses it, and disable
# it if the gpio driver needs its pins, GPIO7 to GPIO11. raspi-config applies this without a reboot.
configure_spi() {
    local is_disabled
    is_disabled=$("$@" -P - <<'END'
from kiosk.config.paths import get_data_directory
from kiosk.config.settings import load_settings

scale = load_settings(get_data_directory()).scale
if scale.driver == "spi" and scale.spi_bus == 0:
    print(0)
elif scale.driver == "gpio" and {scale.dout_pin, scale.sck_pin} & set(range(7, 12)):
    print(1)
END
    )
    [[ $is_disabled && $is_disabled != "$(raspi-config nonint get_spi)" ]] || return 0
    raspi-config nonint do_spi "$is_disabled" </dev/null
}
