#!/bin/sh
# Usage: hook.sh introduce|forget|explain EVENT, with the agent's account of the event on standard input.
# It never fails, since some agents take that for a refusal of the call.

PATH=$PATH:/usr/bin:/bin
here=${0%/*}
tab='	'
newline='
'
call=$(head -c 32768; cat >/dev/null)
text=

case $1 in
introduce)
	text=$(cat "$here/note.md")
	;;
forget)
	: <"$here/news"
	;;
explain)
	# A line is a word, a tab and a sentence, escaped for JSON. The sentence is for this call if the call has the word.
	set -f
	IFS=$newline
	# shellcheck disable=SC2013 # The shell's read would ask denyfs for each byte.
	for line in $(cat "$here/news"); do
		sentence=${line#*"$tab"}
		case $text in *"$sentence"*) continue ;; esac
		case $call in *"${line%%"$tab"*}"*) text="$text${text:+\\n}denyfs: $sentence" ;; esac
		[ ${#text} -lt 4000 ] || break
	done
	;;
esac

# An agent whose events are not spelled as Claude Code's are does not take its answers either.
case ${text:+$2} in
"") ;;
[[:upper:]]*) printf '{"hookSpecificOutput":{"hookEventName":"%s","additionalContext":"%s"}}\n' "$2" "$text" ;;
*) printf '{"additionalContext":"%s"}\n' "$text" ;;
esac
exit 0
