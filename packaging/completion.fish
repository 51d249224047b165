function __plugrun_offers
    set -l typed (commandline -ct)
    plugrun complete -- (commandline -opc)[2..] "$typed" 2>/dev/null
end
complete -c plugrun -f -n 'count (__plugrun_offers) >/dev/null' -a '(__plugrun_offers)'
