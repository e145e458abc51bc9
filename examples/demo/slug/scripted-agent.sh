#!/bin/sh
# A SCRIPTED agent: no model is involved, and both of its edits are written out below.
# Which one it makes depends on its prompt, where Reins puts the output of a validator that failed.
set -eu

prompt=$(cat)
failure=$(printf '%s\n' "$prompt" | grep -o "FAIL: 'Hello, World!'.*" | head -n 1)

if [ -z "$failure" ]; then
	echo "[scripted] The title's spaces are kept. I will turn them into hyphens."
	cat >slug.sh <<'SLUG'
#!/bin/sh
# Prints the URL slug of a title.
printf '%s\n' "$1" | tr '[:upper:]' '[:lower:]' | tr ' ' '-'
SLUG
else
	echo "[scripted] The feedback in my prompt says: $failure"
	echo "[scripted] So punctuation must go too."
	cat >slug.sh <<'SLUG'
#!/bin/sh
# Prints the URL slug of a title.
printf '%s\n' "$1" | tr '[:upper:]' '[:lower:]' | tr -d '[:punct:]' | tr ' ' '-'
SLUG
fi
