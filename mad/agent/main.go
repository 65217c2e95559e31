package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// Main runs `gw agent` with the arguments after that word.
func Main(args []string) error {
	if len(args) < 2 {
		return errors.New("the agent is started by the daemon, and is not for use by hand")
	}
	// A signal that is ignored here, as nohup leaves SIGHUP, would be ignored by
	// every job. One that is handled is not.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	switch mode, path := args[0], args[1]; mode {
	case "serve":
		return serve(ctx, path)
	case "attach":
		return attach(ctx, path)
	case "survey":
		return answerSurvey(ctx)
	case "run":
		return runBatchJob(ctx, attemptDir(path))
	case "pilot":
		return runPilot(ctx, pilotDir(path))
	case "sweep":
		return sweepPilot(pilotDir(path), args[2:])
	case "visit":
		return visit(ctx, path)
	case "land":
		return land(ctx, path)
	case "lodge":
		return lodge(ctx, path)
	case "probe":
		return runProbe(ctx, path)
	case "hangup":
		return hangUpSession(path)
	case "env":
		return save(path, os.Environ())
	default:
		return fmt.Errorf("the agent has no mode %q", mode)
	}
}
