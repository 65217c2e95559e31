// Command drmaa-go squares the numbers from 1 to 5, each in a job of its own, and
// adds up the results.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gridwright/gridwright/drmaa"
)

func main() {
	sum, err := sumOfSquares(context.Background(), 5)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("sum =", sum)
}

func sumOfSquares(ctx context.Context, n int) (sum int, err error) {
	dir, err := os.MkdirTemp("", "squares")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	s, err := drmaa.Open(ctx, "")
	if err != nil {
		return 0, err
	}
	defer s.Close()

	ids, err := s.RunBulkJobs(ctx, drmaa.JobTemplate{
		RemoteCommand:    "expr",
		Args:             []string{drmaa.Index, "*", drmaa.Index},
		WorkingDirectory: dir,
		OutputPath:       ":square." + drmaa.Index,
		// A job that transfers its files can run at a site that does not share dir.
		TransferFiles:          drmaa.Streams{Output: true},
		HardWallclockTimeLimit: time.Minute,
	}, 1, n, 1)
	if err != nil {
		return 0, err
	}
	for i, id := range ids {
		info, err := s.Wait(ctx, id)
		if err != nil {
			return 0, err
		}
		if !info.Succeeded() {
			return 0, fmt.Errorf("job %d %s: %s", id, info.Outcome, info.Reason)
		}
		square, err := readNumber(filepath.Join(dir, fmt.Sprint("square.", i+1)))
		if err != nil {
			return 0, err
		}
		sum += square
	}
	return sum, nil
}

func readNumber(path string) (int, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}
