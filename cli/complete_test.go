package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridwright/gridwright/client"
)

func TestEveryArgumentHasASlot(t *testing.T) {
	slots := argumentSlots()
	for cmd := range family(Programs()[0]) {
		form := strings.TrimSuffix(strings.TrimPrefix(cmd.Use, cmd.Name()), " [flags]")
		if takes := form != "" && !strings.HasPrefix(form, " --"); takes != (slots[commandWords(cmd)] != nil) {
			t.Errorf("argumentSlots does not agree with the usage of %s", cmd.UseLine())
		}
	}
}

func TestIDsBeginning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := client.JobID(rapid.IntRange(0, 1200).Draw(t, "first"))
		last := first + client.JobID(rapid.IntRange(0, 1200).Draw(t, "more"))
		digits, most := rapid.StringMatching(`[0-9]{0,3}`).Draw(t, "digits"), rapid.IntRange(2, 40).Draw(t, "most")
		var want []client.JobID
		for id := first; id <= last; id++ {
			if strings.HasPrefix(fmt.Sprint(id), digits) {
				want = append(want, id)
			}
		}
		if len(want) > most {
			want = slices.Delete(want, most-1, len(want)-1)
		}
		if got := idsBeginning(digits, first, last, most); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestOnlyPlainWordsAreOffered(t *testing.T) {
	t.Setenv("GW_HOME", t.TempDir())
	got, _ := oneOf(fixed("a/b.c", "$(x)", "a b", "a\nb", "a;b", ":4", "a*", "", "münchen")).complete(t.Context(), nil, "")
	if want := []string{"a/b.c", "münchen"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
