#compdef rdmactl
# Completion of rdmactl for zsh. rdmactl itself says what fits.

local -a typed answer
typed=("${(@Q)words[1,CURRENT-1]}")
typed=("${(@)typed/#\~\//$HOME/}")
answer=("${(@f)$("$typed[1]" --complete "${(@)typed[2,-1]}" "${(Q)PREFIX}" </dev/null 2>/dev/null)}")

[[ $answer[1] == (files|pids|units) ]] && compset -P 1 '--*='

case $answer[1] in
words)
        answer=("${(@)${(@)answer[2,-1]//:/\\:}/$'\t'/:}")
        _describe rdmactl answer
        ;;
files) _files ;;
pids) _pids ;;
units) _services ;;
command)
        shift $((answer[2] + 1)) words
        ((CURRENT -= answer[2] + 1))
        _normal
        ;;
*) return 1 ;;
esac
