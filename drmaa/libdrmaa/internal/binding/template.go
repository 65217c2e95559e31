package binding

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/gridwright/gridwright/drmaa"
	"github.com/gridwright/gridwright/internal/suggest"
)

const aTemplate = "the job template"

// A template keeps its attributes as they were given, to be read back so. A scalar
// has one value.
type template struct {
	mu     sync.Mutex
	values map[string][]string
}

// A draft is a template on its way to being a job.
type draft struct {
	drmaa.JobTemplate
	// now completes partial timestamps.
	now time.Time
}

// set keeps the values, if they are such as the attribute takes.
func (t *template) set(name string, values []string) error {
	if err := (&draft{now: time.Now()}).apply(name, values); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.values[name] = values
	return nil
}

func (t *template) get(name string) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.values[name]
}

func (t *template) job(now time.Time) (drmaa.JobTemplate, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	d := draft{now: now}
	for name, values := range t.values {
		if err := d.apply(name, values); err != nil {
			return drmaa.JobTemplate{}, err
		}
	}
	return d.JobTemplate, nil
}

func (d *draft) apply(name string, values []string) error {
	for _, value := range values {
		err := errNotText
		if utf8.ValidString(value) {
			err = attributes[name].read(d, value)
		}
		if err != nil {
			return &drmaa.Error{Code: err.Code, Err: fmt.Errorf("%s: %.60q %w", name, value, err.Err)}
		}
	}
	return nil
}

// Allocate makes a template.
func (l *Library) Allocate(out *Handle) error {
	if err := l.readyFor(out); err != nil {
		return err
	}
	return l.templates.add(out, &template{values: map[string][]string{}})
}

// readyFor checks what a call needs before it makes anything.
func (l *Library) readyFor(out *Handle) error {
	if err := blank(out); err != nil {
		return err
	}
	_, err := l.session()
	return err
}

// Delete frees a template, even after its session.
func (l *Library) Delete(h Handle) error { return l.templates.remove(aTemplate, h) }

// Names lists the scalar attributes.
func (l *Library) Names(out *Handle) error { return l.names(out, scalar) }

// VectorNames lists the vector attributes.
func (l *Library) VectorNames(out *Handle) error { return l.names(out, vector) }

func (l *Library) names(out *Handle, s shape) error {
	if err := l.readyFor(out); err != nil {
		return err
	}
	return l.newList(out, Names, s.names())
}

func (s shape) names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(attributes)), func(name string) bool { return attributes[name].shape != s })
}

// Set sets a scalar attribute.
func (l *Library) Set(h Handle, name, value *string) error {
	t, err := l.templateWith(h, name, scalar)
	if err != nil {
		return err
	}
	if value == nil {
		return null("the value of " + *name)
	}
	return t.set(*name, []string{*value})
}

// Get gives a scalar attribute.
func (l *Library) Get(h Handle, name *string, out Buffer) error {
	t, err := l.templateWith(h, name, scalar)
	if err != nil {
		return err
	}
	if values := t.get(*name); values != nil {
		return out.Put(values[0])
	}
	return out.Put(attributes[*name].unset)
}

// SetVector sets a vector attribute.
func (l *Library) SetVector(h Handle, name *string, values []string) error {
	t, err := l.templateWith(h, name, vector)
	if err != nil {
		return err
	}
	if values == nil {
		return null("the array for " + *name)
	}
	return t.set(*name, values)
}

// GetVector gives a vector attribute.
func (l *Library) GetVector(h Handle, name *string, out *Handle) error {
	if err := blank(out); err != nil {
		return err
	}
	t, err := l.templateWith(h, name, vector)
	if err != nil {
		return err
	}
	return l.newList(out, Values, t.get(*name))
}

// templateWith finds a template, provided that name is an attribute of that shape.
func (l *Library) templateWith(h Handle, name *string, s shape) (*template, error) {
	if _, err := l.session(); err != nil {
		return nil, err
	}
	if name == nil {
		return nil, null("the attribute's name")
	}
	if err := s.check(*name); err != nil {
		return nil, err
	}
	return l.templates.find(aTemplate, h)
}

func (s shape) check(name string) error {
	if a, known := attributes[name]; known {
		if a.shape != s {
			return errorf(drmaa.ErrInvalidArgument, "%s is a %s attribute, not a %s one", name, a.shape, s)
		}
		return nil
	}
	if nearest, ok := suggest.Nearest(name, s.names()); ok {
		return errorf(drmaa.ErrInvalidArgument, "unknown attribute %.60q; did you mean %s?", name, nearest)
	}
	return errorf(drmaa.ErrInvalidArgument, "unknown attribute %.60q", name)
}
