"""The trusted code, which judges, authorises, sends, watches and stops. README.md has the reading order."""
