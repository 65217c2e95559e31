package submit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/suggest"
)

// errUnknownPreset is wrapped by the error for a name that no preset has.
var errUnknownPreset = errors.New("there is no preset")

// A Daemon knows the presets. A [client.Client] is one.
type Daemon interface {
	Presets(context.Context) ([]client.Preset, error)
}

// presetFlags returns the flags of the named presets, one after another.
func presetFlags(ctx context.Context, d Daemon, names ...string) ([]string, error) {
	presets, err := d.Presets(ctx)
	if err != nil {
		return nil, err
	}
	var words []string
	for _, name := range names {
		i := slices.IndexFunc(presets, func(p client.Preset) bool { return p.Name == name })
		if i < 0 {
			return nil, unknownPreset(name, presets)
		}
		words = append(words, presets[i].Flags...)
	}
	return words, nil
}

func unknownPreset(name string, presets []client.Preset) error {
	if len(presets) == 0 {
		return fmt.Errorf("%w %q; add it under presets in config.yaml, and run gw reload", errUnknownPreset, name)
	}
	var names []string
	for _, p := range presets {
		names = append(names, p.Name)
	}
	list := strings.Join(names, ", ")
	if near, ok := suggest.Nearest(name, names); ok {
		return fmt.Errorf("%w %q; did you mean %s? The presets are %s", errUnknownPreset, name, near, list)
	}
	return fmt.Errorf("%w %q; the presets are %s", errUnknownPreset, name, list)
}

// CheckPreset returns the first mistake in a preset's flags that any job would meet at
// any time. Else it returns the template that they make, whose expressions are unchecked.
func CheckPreset(words []string) (client.Template, error) {
	s := newFlags()
	s.lookupEnv = func(string) (string, bool) { return "", true } // it is the submitter's that counts
	if err := s.parseExpanded(words); err != nil {
		return client.Template{}, err
	}
	r := client.Request{Template: client.Template{Command: []string{"true"}}, Home: "/", Array: &client.Array{Count: 1}}
	flagged, err := s.Lay(&r, r.Home, r.Home)
	if err != nil {
		return client.Template{}, err
	}
	r.NotAfter = time.Time{}
	err = r.Validate()
	if mistake, ok := errors.AsType[*job.KeyError](err); ok && flagged[mistake.Key] != "" {
		err = fmt.Errorf("--%s: %w", flagged[mistake.Key], mistake.Err)
	}
	return r.Template, err
}

// Expand takes each --preset out of words, and puts its flags before all the others.
// It calls the daemon only if there is one.
func Expand(ctx context.Context, d Daemon, words []string) ([]string, error) {
	if !slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "--preset") }) {
		return words, nil
	}
	s := newFlags()
	if err := s.parse(words); err != nil {
		return nil, err
	}
	return s.expand(ctx, d)
}

func (s *Flags) expand(ctx context.Context, d Daemon) ([]string, error) {
	if len(s.presets) == 0 {
		return s.given, nil
	}
	words, err := presetFlags(ctx, d, s.presets...)
	if err != nil {
		return nil, err
	}
	return append(words, s.given...), nil
}

// WithPresets is [Expand] for flags that are already parsed.
func (s *Flags) WithPresets(ctx context.Context, d Daemon) (*Flags, error) {
	if len(s.presets) == 0 {
		return s, nil
	}
	words, err := s.expand(ctx, d)
	if err != nil {
		return nil, err
	}
	all := newFlags()
	if err := all.parseExpanded(words); err != nil {
		return nil, fmt.Errorf("--preset %s: %w", strings.Join(s.presets, ", "), err)
	}
	return all, nil
}
