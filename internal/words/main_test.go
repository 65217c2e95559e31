package words_test

import (
	"flag"
	"log"
	"slices"
	"testing"

	"github.com/gridwright/gridwright/internal/words"
)

// TestMain fixes the seed of the properties; -rapid.seed tries another.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func TestEmptyQuotesBeforeABlankAreAWord(t *testing.T) {
	got, err := words.Split(t.Context(), `""$(echo ' a')`, newScope(t))
	if want := []string{"", "a"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
