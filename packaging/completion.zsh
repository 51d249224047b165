#compdef plugrun
local -a offers
offers=(${(f)"$(plugrun complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
offers=(${offers/$'\t'/:})
if (($#offers)); then _describe plugrun offers; else _files; fi
