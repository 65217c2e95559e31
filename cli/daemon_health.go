package cli

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// healthPatience outlasts the daemon's own, and is for one that cannot even say that it hangs.
const healthPatience = 10 * time.Second

func (c *daemonCommand) health(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, healthPatience)
	defer cancel()
	switch err := c.running.Health(ctx); {
	case err != nil:
		return unanswered(err, healthPatience)
	case c.json:
		return printJSON(c.app, map[string]bool{"healthy": true})
	}
	c.printf("The daemon is healthy.\n")
	return nil
}

var errUnanswered = errors.New("the daemon has not answered")

// unanswered puts into words the end of a call's patience, and passes on any other error.
func unanswered(err error, patience time.Duration) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w for %s", errUnanswered, patience)
	}
	return err
}
