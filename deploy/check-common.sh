# shellcheck shell=bash disable=SC2034,SC2154
# Shared by check-install and check-qemu, which set `work_directory` and `root_directory`.
SOURCE_DIRECTORY=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=deploy/layout.sh
source "$SOURCE_DIRECTORY/deploy/layout.sh"

GUEST_ENVIRONMENT=(
    PATH=/usr/local/bin:/usr/sbin:/usr/bin LANG=C.UTF-8 HOME=/root
    PIP_CERT=/etc/host-ca.crt ${PIP_INDEX_URL:+"PIP_INDEX_URL=$PIP_INDEX_URL"}
)
wait_timeout_s=60
container_pid='' init_pid=''
merchant_options=("--defaults-file=$DATA_DIRECTORY/merchant.cnf")

# create_root SUITE DIRECTORY [MMDEBSTRAP_ARGUMENT...]
create_root() {
    log_step "Making a clean $1 root"
    mmdebstrap --quiet --variant=apt --include=systemd-sysv,udev,dbus,ca-certificates "$@"
    cp /etc/ssl/certs/ca-certificates.crt "$2/etc/host-ca.crt"
}

copy_source() {
    mkdir "$root_directory/root/kiosk"
    git -C "$SOURCE_DIRECTORY" ls-files -z --cached --others --exclude-standard |
        tar -C "$SOURCE_DIRECTORY" --null -T - -c | tar -C "$root_directory/root/kiosk" -x
}

# write_headless_drop_in UNIT_DIRECTORY: a headless output replaces the display.
write_headless_drop_in() {
    install -D -m 644 /dev/stdin "$1/kiosk-compositor.service.d/headless.conf" <<END
[Service]
Environment=WLR_BACKENDS=headless WLR_HEADLESS_OUTPUTS=1 WLR_RENDERER=pixman
END
}

wait_until() {
    local deadline=$((SECONDS + wait_timeout_s))
    until "$@"; do
        ((SECONDS < deadline)) ||
            exit_with_error "timed out after $wait_timeout_s s waiting for: $*"
        sleep 0.5
    done
}

run_in_container() {
    nsenter --target "$init_pid" --mount --uts --ipc --pid --net --root --wd \
        env -i "${GUEST_ENVIRONMENT[@]}" "$@"
}

# Runs a command as root. check-qemu redefines this for its virtual machine.
run_in_guest() { run_in_container "$@"; }

has_booted() {
    init_pid=$(pgrep --parent "$container_pid" --exact systemd) &&
        [[ $(run_in_container systemctl is-system-running 2>/dev/null) == @(running|degraded) ]]
}

# boot_container [NSPAWN_OPTION...]
# shellcheck disable=SC2120
boot_container() {
    systemd-nspawn --quiet --boot --register=no --keep-unit --console=passive --link-journal=no \
        --resolv-conf=copy-host --timezone=off "$@" \
        --directory "$root_directory" &>"$work_directory/boot.log" &
    container_pid=$!
    wait_until has_booted
}

stop_container() {
    [[ -z $container_pid ]] || { kill "$container_pid" && wait "$container_pid"; } || true
    container_pid=''
}

install_new_shop() {
    printf '%s\n' 'Corner Greens' GBP en_GB kg Europe/London en uk-price n 2580 \
        'a long password' y | run_in_container /root/kiosk/deploy/install
}

run_merchant_sql() { run_in_guest mariadb "${merchant_options[@]}" -Ne "$1"; }
has_sales() { [[ $(run_merchant_sql 'SELECT COUNT(*) FROM sales') == "$1" ]]; }
get_unit_property() { run_in_guest systemctl show --value --property "$1" kiosk; }
is_running() { [[ $(get_unit_property SubState) == running ]]; }
