# shellcheck shell=bash
# MariaDB dumps whose first line holds the back office's secrets, encrypted with the backup key.

SECRETS_PREFIX='-- Secrets: '
SECRETS_HEADER='-- office_secrets'
CIPHER_COMMAND=(openssl enc -aes-256-cbc -pbkdf2 -base64 -A -pass env:BACKUP_KEY)

# dump_secrets DATABASE: print the statements that restore the secrets, unencrypted.
dump_secrets() {
    echo "$SECRETS_HEADER"
    mariadb-dump --single-transaction --compact --no-create-info --replace "$1" office_secrets
}

# dump_database DATABASE KEY: print a dump. An empty KEY leaves the secrets out.
dump_database() {
    local ciphertext=''
    if [[ $2 ]]; then
        ciphertext=$(dump_secrets "$1" | BACKUP_KEY=$2 "${CIPHER_COMMAND[@]}") || ciphertext=''
    fi
    echo "$SECRETS_PREFIX$ciphertext"
    mariadb-dump --single-transaction --ignore-table-data="$1.office_secrets" "$1"
}

# decrypt_secrets DUMP_PATH KEY_PATH: print what dump_secrets did, or nothing for a dump that has no
# encrypted line. Fails if no key in KEY_PATH decrypts it.
decrypt_secrets() {
    local first_line key statements
    read -r first_line < <(gunzip <"$1" 2>/dev/null)
    [[ $first_line == "${SECRETS_PREFIX% }"* ]] || return 0
    [[ -f $2 ]] || return 1
    while read -r key; do
        statements=$(BACKUP_KEY=$key "${CIPHER_COMMAND[@]}" -d 2>/dev/null \
            <<<"${first_line#"$SECRETS_PREFIX"}" | tr -d '\0') || continue
        if [[ $statements == "$SECRETS_HEADER"* ]]; then
            echo "$statements"
            return
        fi
    done <"$2"
    return 1
}
