# Completion of rdmactl for bash. rdmactl itself says what fits.
# shellcheck shell=bash

_rdmactl() {
        local cur words cword
        # shellcheck disable=SC2034 # _init_completion sets it
        local prev
        _init_completion -n =: || return

        local -a typed=("${words[@]:0:cword}") answer
        typed=("${typed[@]/#\~\//$HOME/}")
        mapfile -t answer < <("${typed[0]}" --complete "${typed[@]:1}" "$cur" </dev/null 2>/dev/null)

        # What bash replaces starts after the "=" of an option, and after a colon.
        local kept=${cur%"$2"} line
        case ${answer[0]-} in
        words)
                for line in "${answer[@]:1}"; do
                        line=${line%%$'\t'*}
                        printf -v line %q "${line#"$kept"}"
                        COMPREPLY+=("${line//\\,/,}")
                done
                ;;
        files)
                [[ $cur != --*=* ]] || cur=${cur#*=}
                _filedir
                ;;
        pids)
                cur=${cur#*=}
                _pids
                ;;
        units)
                cur=${cur#*=}
                _services
                ;;
        command)
                # It counts bash's own words, in which "--for=ucx" is three.
                local before=${words[*]:0:answer[1]+1} i
                before=${before// /}
                for ((i = 0; i < COMP_CWORD && ${#before} > 0; i++)); do
                        before=${before#"${COMP_WORDS[i]// /}"}
                done
                _command_offset "$i"
                ;;
        esac
}

complete -F _rdmactl rdmactl
