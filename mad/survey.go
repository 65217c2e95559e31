package mad

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/mad/agent"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/transport"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A Finding is one batch system on a host.
type Finding = wire.Finding

// ErrNeedsLogin is the error of a survey of a host that only its user can log in to.
var ErrNeedsLogin = errors.New("it asks for a password or a second factor")

// Survey finds the batch systems of a host that is no site yet, the likeliest first. It
// leaves only the program there. dir is that of the set which will have the site, and which
// is so spared a second failed login.
func Survey(ctx context.Context, dir string, c Site) ([]Finding, error) {
	var survey wire.Survey
	if c.SSH == "" {
		survey = agent.Survey(ctx, c.withShell(batch.Locators("")).Settings)
	} else {
		s, err := Open(ctx, Options{Dir: dir, Log: slog.New(slog.DiscardHandler)})
		if err != nil {
			return nil, err
		}
		defer s.Close()
		if survey, err = s.survey(ctx, c); err != nil {
			return nil, err
		}
	}
	if survey.Error != "" {
		return nil, errors.New(survey.Error)
	}
	return survey.Found, nil
}

func (s *Set) survey(ctx context.Context, c Site) (wire.Survey, error) {
	door := s.door(c)
	if c.ManualLogin || door.needsTyping() {
		return wire.Survey{}, ErrNeedsLogin
	}
	conn, err := transport.Dial(ctx, s.programs, s.target(c).ForSurvey())
	if outage, ok := errors.AsType[*host.Outage](err); ok && outage.Step == host.StepLogin {
		return wire.Survey{}, cmp.Or(door.setTyping(true), ErrNeedsLogin)
	}
	if err != nil {
		return wire.Survey{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, _ = conn.Write(codec.Encode(c.Settings)) // a failure shows as the end of the answer
	survey, err := codec.Next[wire.Survey](codec.NewReader(conn))
	if err != nil {
		_ = conn.Close()
		return survey, cmp.Or(context.Cause(ctx), errors.New(cmp.Or(conn.Complaint(), err.Error())))
	}
	return survey, nil
}
