#!/bin/sh
# Prints the URL slug of a title.
printf '%s\n' "$1" | tr '[:upper:]' '[:lower:]'
