package submit

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
)

// An Action is a flag that calls a function each time that it is given.
type Action func(string) error

// Set calls the function.
func (a Action) Set(text string) error { return a(text) }

// String is empty, so that help shows no default.
func (Action) String() string { return "" }

// Type names the flag's argument where its usage does not.
func (Action) Type() string { return "value" }

// Parsed is a flag that a function reads.
func Parsed[T any](target *T, parse func(string) (T, error)) pflag.Value {
	return Action(func(text string) (err error) {
		*target, err = parse(text)
		return err
	})
}

// Memory is a flag for a size such as 4G.
func Memory(target *client.Megabytes) pflag.Value { return Parsed(target, job.ParseMemory) }

// Duration is a flag for a span such as 90m.
func Duration(target *client.Seconds) pflag.Value { return Parsed(target, job.ParseDuration) }

// Decimal is an integer flag. pflag's own would read 010 as eight.
func Decimal[T int | int64](target *T) pflag.Value {
	return Parsed(target, func(text string) (T, error) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return 0, fmt.Errorf("%q is not a whole number", text)
		}
		return T(n), nil
	})
}

// NonEmpty catches a name that a script failed to capture.
func NonEmpty(name string) (string, error) {
	if name == "" {
		return "", errors.New("the name is empty")
	}
	return name, nil
}

// optional is a flag for a key whose zero value differs from its default.
func optional[T any](target **T, value func(*T) pflag.Value) pflag.Value {
	return Action(func(text string) error {
		*target = new(T)
		return value(*target).Set(text)
	})
}

// repeated is a flag that adds to a list.
func repeated(list *[]string) pflag.Value {
	return Action(func(text string) error {
		*list = append(*list, text)
		return nil
	})
}

// A recorded flag also adds itself to a list of words, as --name=value.
type recorded struct {
	pflag.Value
	name  string
	words *[]string
}

func (r recorded) Set(text string) error {
	*r.words = append(*r.words, "--"+r.name+"="+text)
	return r.Value.Set(text)
}
