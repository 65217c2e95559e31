package bdii

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
)

// The limits on one answer.
const (
	maxEntries      = 500_000
	maxMessageBytes = 4 << 20
	maxAnswerBytes  = 256 << 20
)

// The BER tags of an LDAPMessage and of its SearchResultEntry: RFC 4511, sections 4.1.1 and 4.5.2.
const (
	messageTag = 0x30
	entryTag   = 0x64
)

var (
	errNotLDAP = errors.New("its answer is not LDAP; a port for TLS needs ldaps://")
	errHungUp  = errors.New("it hung up before the end of its answer")
)

// A sieve is a connection that keeps the entries which arrive on it, and lets go-ldap
// read every other message. go-ldap builds a tree of buffers for each value, which takes
// several times as long as all the rest of a refresh. Here a value is a slice of its message.
type sieve struct {
	net.Conn
	messages *bufio.Scanner
	unread   bytes.Reader // of the message that is being passed on
	size     int
	fields   []field // scratch

	mu      sync.Mutex // go-ldap reads in a goroutine of its own
	records []record
	err     error
}

func newSieve(conn net.Conn) *sieve {
	messages := bufio.NewScanner(conn)
	messages.Buffer(make([]byte, 256<<10), maxMessageBytes)
	messages.Split(splitMessages)
	return &sieve{Conn: conn, messages: messages}
}

// take hands over the entries since it was last called, and says why reading has stopped, if it has.
func (s *sieve) take() ([]record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	records := s.records
	s.records = nil
	return records, s.err
}

func (s *sieve) Read(p []byte) (int, error) {
	for s.unread.Len() == 0 {
		more := s.messages.Scan()
		s.mu.Lock()
		if more {
			s.err = s.sift(s.messages.Bytes())
		} else {
			s.err = cmp.Or(s.messages.Err(), errHungUp)
		}
		err := s.err
		s.mu.Unlock()
		if err != nil {
			return 0, err
		}
	}
	return s.unread.Read(p)
}

func (s *sieve) sift(message []byte) error {
	if s.size += len(message); s.size > maxAnswerBytes || len(s.records) > maxEntries {
		return fmt.Errorf("its answer is over the limit of %d entries or %d MiB; ask for less with base or filter", maxEntries, maxAnswerBytes>>20)
	}
	var d decoder
	whole := string(message)
	body := d.next(&whole)
	d.next(&body) // the message's ID: there is one search at a time
	if body == "" || body[0] != entryTag {
		s.unread.Reset(message)
		return d.err
	}
	entry := d.next(&body)
	dn, attributes := d.next(&entry), d.next(&entry)
	s.fields = s.fields[:0]
	for attributes != "" {
		attribute := d.next(&attributes)
		name, values := d.next(&attribute), d.next(&attribute)
		for values != "" {
			s.fields = append(s.fields, field{name, d.next(&values)})
		}
	}
	s.records = append(s.records, record{dn: dn, fields: slices.Clone(s.fields)})
	return d.err
}

func splitMessages(data []byte, _ bool) (advance int, message []byte, err error) {
	start, length := header(data)
	switch {
	case len(data) > 0 && data[0] != messageTag || length < 0:
		return 0, nil, errNotLDAP
	case start+length >= maxMessageBytes:
		return 0, nil, fmt.Errorf("an entry is over the limit of %d MiB", maxMessageBytes>>20)
	case start == 0 || start+length > len(data):
		return 0, nil, nil
	}
	return start + length, data[:start+length], nil
}

// A decoder remembers whether any element was cut short.
type decoder struct{ err error }

// next cuts the first BER element off data, and returns its content.
func (d *decoder) next(data *string) (content string) {
	start, length := header(*data)
	if start == 0 || length < 0 || length > len(*data)-start {
		*data, d.err = "", errNotLDAP
		return ""
	}
	content, *data = (*data)[start:start+length], (*data)[start+length:]
	return content
}

// header returns where an element's content starts, or 0 if data ends before that, and
// its length, which is negative if LDAP does not allow it. encoding/asn1 would refuse the
// padded lengths that BER allows and some servers send.
func header[T string | []byte](data T) (start, length int) {
	const longForm = 0x80
	if len(data) < 2 {
		return 0, 0
	}
	if data[1] < longForm {
		return 2, int(data[1])
	}
	start = 2 + int(data[1]-longForm)
	switch {
	case start == 2 || start > 6:
		return 0, -1
	case start > len(data):
		return 0, 0
	}
	for i := 2; i < start; i++ {
		length = length<<8 | int(data[i])
	}
	return start, length
}
