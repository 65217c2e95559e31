package agent

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gridwright/gridwright/internal/job"
)

// The files by which a job asks to move, as in GridWay.
const (
	requirementsFile = "gw_reqs"
	rankFile         = "gw_rank"
	performanceFile  = "gw_perf"
)

// maxLine bounds a line that a job writes for the agent.
const maxLine = 64 << 10

// staysBehind lists the files that are about one attempt, and in no checkpoint.
var staysBehind = []string{
	requirementsFile, rankFile, performanceFile, jobEnvFile,
	"stdout." + ofProgram, "stderr." + ofProgram,
	"stdout." + ofMonitor, "stderr." + ofMonitor,
	"stdout." + ofPreWrapper, "stderr." + ofPreWrapper,
}

// A word is what a job says of its own end.
type word struct {
	exit *job.Exit
	move *job.Move
	// killed is set if its wrapper says that its monitor killed it.
	killed bool
	// fault is set if what it says cannot be read.
	fault *job.Fault
}

func (x *execution) lastWord() word {
	said := word{exit: x.exit}
	if !x.Task.Staged() {
		return said
	}
	if x.Task.Wrapper != "" {
		said = x.wrapperWord()
	}
	if said.move == nil {
		var err error
		if said.move, err = readMove(x.inv.dir); err != nil {
			said.fault = job.NewFault(job.BlameJob, "bad gw_reqs or gw_rank", err)
		}
	}
	return said
}

// readMove returns the move that the files in a job's directory ask for, or nil.
func readMove(dir string) (*job.Move, error) {
	requirements, hasRequirements, err1 := firstLine(filepath.Join(dir, requirementsFile))
	rank, hasRank, err2 := firstLine(filepath.Join(dir, rankFile))
	switch err := cmp.Or(err1, err2); {
	case err != nil:
		return nil, err
	case hasRequirements || hasRank:
		return &job.Move{Reason: job.ReasonSelf, Requirements: requirements, Rank: rank}, nil
	case isFile(filepath.Join(dir, performanceFile)):
		return &job.Move{Reason: job.ReasonPerformance}, nil
	}
	return nil, nil
}

func firstLine(path string) (line string, found bool, err error) {
	if !isFile(path) {
		return "", false, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", true, err
	}
	defer file.Close()
	text := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxLine)
	switch line, tooLong, err := text.ReadLine(); {
	case tooLong:
		return "", true, fmt.Errorf("the first line of %s is longer than %d bytes", filepath.Base(path), maxLine)
	case err != nil && !errors.Is(err, io.EOF):
		return "", true, err
	default:
		return strings.TrimSpace(string(line)), true, nil
	}
}
