package cli

import (
	"strings"
	"testing"
)

func TestHintsNameWhatExists(t *testing.T) {
	root := Programs()[0]
	commands, flags := map[string]bool{}, map[string]bool{}
	for cmd := range family(root) {
		commands[commandWords(cmd)] = true
		for name := range meantFlags {
			flags[name] = flags[name] || cmd.Flag(name) != nil
		}
	}
	seen := map[string]bool{}
	for command, words := range meantCommands {
		if !commands[command] {
			t.Errorf("there is no gw %s", command)
		}
		for _, word := range words {
			if commands[word] || seen[word] {
				t.Errorf("gw %s is a command, or has two hints", word)
			}
			seen[word] = true
		}
	}
	for name, words := range meantFlags {
		if !flags[name] {
			t.Errorf("no command has --%s, the hint for %s", name, strings.Join(words, ", "))
		}
	}
}
