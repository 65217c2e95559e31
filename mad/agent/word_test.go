package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/internal/job"
)

func TestReadMove(t *testing.T) {
	for content, want := range map[string]string{
		"":                               "",
		"A = 1":                          "A = 1",
		"\tA = 1 \r\nB = 2\r\n":          "A = 1",
		"\uFEFFA\n":                      "A",
		"\xff\xfeA\x00\r\x00\n\x00B\x00": "A",
		"caf\xe9":                        "caf\uFFFD",
		"A\n" + strings.Repeat("x", 1e5): "A",
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, requirementsFile), []byte(content), 0o600))
		move, err := readMove(dir)
		must(t, err)
		equal(t, "move", move, &job.Move{Reason: job.ReasonSelf, Requirements: want})
	}
}

func TestParseWord(t *testing.T) {
	own := &job.Exit{Code: 2}
	for name, c := range map[string]struct {
		output string
		exit   *job.Exit
		move   *job.Move
	}{
		"silent":          {"", own, nil},
		"a code":          {"log\r\nEXIT_STATUS= 7\r\n", &job.Exit{Code: 7}, nil},
		"the last counts": {"EXIT_STATUS=S\nEXIT_STATUS=0", &job.Exit{}, nil},
		"no code":         {"EXIT_STATUS=256\n", own, nil},
		"inside a line":   {"said EXIT_STATUS=1\n" + strings.Repeat("x", maxLine) + "EXIT_STATUS=1\n", own, nil},
		"self":            {"EXIT_STATUS=S\nNEW_REQS=A = 1\nNEW_RANK=B\n", own, &job.Move{Reason: job.ReasonSelf, Requirements: "A = 1", Rank: "B"}},
		"performance":     {"NEW_RANK=B\nEXIT_STATUS=P\n", own, &job.Move{Reason: job.ReasonPerformance}},
	} {
		said := parseWord(strings.NewReader(c.output), own)
		equal(t, name+": exit", said.exit, c.exit)
		equal(t, name+": move", said.move, c.move)
	}
}
