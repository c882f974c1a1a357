# shellcheck shell=bash disable=SC2154
# Starts and controls check-qemu's virtual machine. Needs `image_directory` and `work_directory`.
qemu_pid=''

control_qemu() {
    python3 -S "$SOURCE_DIRECTORY/deploy/qemu/control.py" "$work_directory/$1.sock" "${@:2}"
}
run_in_guest() { control_qemu agent exec /usr/bin/env -i "${GUEST_ENVIRONMENT[@]}" "$@"; }

boot_guest() {
    : >"$work_directory/screen.log"
    # With -icount the guest's clock counts its instructions, so that slow emulation on a busy host
    # does not expire the units' timeouts and watchdogs.
    qemu-system-x86_64 -accel tcg -cpu Westmere -icount shift=0 -rtc clock=vm -smp 1 -m 3072 \
        -nodefaults -display none \
        -kernel "$image_directory/vmlinuz" -initrd "$image_directory/initrd.img" \
        -append 'root=/dev/vda console=ttyS0 quiet mitigations=off cryptomgr.notests' \
        -drive "file=$work_directory/disk.img,format=raw,if=virtio" \
        -device virtio-vga,xres=800,yres=480 -device virtio-tablet-pci -device virtio-rng-pci \
        -chardev "serial,id=scale,path=$work_directory/scale" \
        -device qemu-xhci -device usb-serial,id=adapter,chardev=scale \
        -chardev "socket,id=agent,path=$work_directory/agent.sock,server=on,wait=off" \
        -device virtio-serial-pci -device virtserialport,chardev=agent,name=org.qemu.guest_agent.0 \
        -qmp "unix:$work_directory/monitor.sock,server=on,wait=off" \
        -serial "file:$work_directory/console.log" -serial "file:$work_directory/screen.log" &
    qemu_pid=$!
}

# Kills qemu, which discards the guest's page cache as a power cut does.
kill_guest() {
    [[ -z $qemu_pid ]] || { kill -KILL "$qemu_pid" && wait "$qemu_pid"; } 2>/dev/null || true
    qemu_pid=''
}

save_screenshot() {
    control_qemu monitor qmp screendump \
        "{\"filename\": \"$image_directory/$1.png\", \"format\": \"png\"}"
}

# The last complete line from report_screen.py.
get_screen() { grep -a $'\r$' "$work_directory/screen.log" | tail -1 | tr -d '\r' || true; }
has_phase() { [[ $(get_screen) == "$1 "* ]]; }
has_next_tap() { [[ $(get_screen) =~ ^(Sold|[A-Za-z]+\ [0-9]) && $(get_screen) != "$1" ]]; }

tap_tablet() { control_qemu monitor tap "$1" "$2"; }
tap_touch_screen() { run_in_guest sh -c "echo $1 $2 >/run/touch-screen"; }

# sell_load TAP_FUNCTION: tap until the screen shows a recorded sale.
sell_load() {
    local screen='' phase x y
    for _ in {1..10}; do
        wait_until has_next_tap "$screen"
        screen=$(get_screen)
        echo "$screen"
        read -r phase x y _ <<<"$screen"
        [[ $phase != Sold ]] || return 0
        "$1" "$x" "$y"
    done
    exit_with_error "ten taps made no sale"
}
