package flight

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

func TestWorkLastsWhileAnybodyWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g Group[string]
		var begun, ended int
		errDone := errors.New("done")
		finish, answers := make(chan struct{}), make(chan error, 2)
		join := func() (giveUp func()) {
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				answers <- g.Join(ctx, "file", func(ctx context.Context) error {
					begun++
					defer func() { ended++ }()
					select {
					case <-finish:
						return errDone
					case <-ctx.Done():
						return ctx.Err()
					}
				})
			}()
			synctest.Wait()
			return cancel
		}
		want := func(after string, answer error, wantBegun, wantEnded int) {
			t.Helper()
			synctest.Wait()
			if err := <-answers; !errors.Is(err, answer) || begun != wantBegun || ended != wantEnded {
				t.Fatalf("after %s: %v, with %d begun and %d ended; want %v, %d and %d", after, err, begun, ended, answer, wantBegun, wantEnded)
			}
		}

		first, second := join(), join()
		first()
		want("the first has given up", context.Canceled, 1, 0)
		second()
		want("both have", context.Canceled, 1, 1)

		defer join()()
		defer join()()
		close(finish)
		want("the work's end", errDone, 2, 2)
		want("the same, for the other", errDone, 2, 2)
	})
}
