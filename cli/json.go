package cli

import (
	"encoding/json"
	"iter"
)

func printJSON[T any](a *app, value T) error {
	e := json.NewEncoder(a.out)
	e.SetEscapeHTML(false)
	return e.Encode(value)
}

// printJSONList prints one array, an element a line, without holding it whole.
// After an error the array stays open, so that no reader takes it for complete.
func printJSONList[T any](a *app, values iter.Seq2[T, error]) error {
	separator := "["
	for value, err := range values {
		if err != nil {
			return err
		}
		a.printf("%s", separator)
		if err := printJSON(a, value); err != nil {
			return err
		}
		separator = ","
	}
	if separator == "[" {
		a.printf("[")
	}
	a.printf("]\n")
	return nil
}

// each yields the values of a slice as the client's lists do.
func each[T any](values []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, value := range values {
			if !yield(value, nil) {
				return
			}
		}
	}
}

// collect gathers a list.
func collect[T any](values iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for value, err := range values {
		if err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, nil
}
