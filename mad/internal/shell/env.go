package shell

import (
	"slices"
	"strings"
)

// Getenv returns the last value that env gives name, which is the one that counts.
func Getenv(env []string, name string) string {
	value, _ := LookupEnv(env, name)
	return value
}

// LookupEnv is [Getenv] that tells an empty value from none.
func LookupEnv(env []string, name string) (string, bool) {
	for _, v := range slices.Backward(env) {
		if n, value, _ := strings.Cut(v, "="); n == name {
			return value, true
		}
	}
	return "", false
}

// NameOf returns the NAME of NAME=value.
func NameOf(variable string) string {
	name, _, _ := strings.Cut(variable, "=")
	return name
}

// Overlay merges lists of NAME=value. A later value of a name replaces an
// earlier one.
func Overlay(layers ...[]string) []string {
	all := slices.Concat(layers...)
	merged, at := all[:0], make(map[string]int, len(all))
	for _, v := range all {
		if i, seen := at[NameOf(v)]; seen {
			merged[i] = v
			continue
		}
		at[NameOf(v)] = len(merged)
		merged = append(merged, v)
	}
	return merged
}

// Without returns a copy of env that lacks the named variables.
func Without(env []string, names ...string) []string {
	return WithoutFunc(env, func(name string) bool { return slices.Contains(names, name) })
}

// WithoutFunc returns a copy of env that lacks the variables whose names are unwanted.
func WithoutFunc(env []string, unwanted func(name string) bool) []string {
	return slices.DeleteFunc(slices.Clone(env), func(v string) bool { return unwanted(NameOf(v)) })
}
