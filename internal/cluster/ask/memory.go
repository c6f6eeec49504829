package ask

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/plimsoll-io/plimsoll/internal/model/answers"
)

const (
	// maxMemory is for all the answers in a process: those that are being read, are in use, or are remembered.
	maxMemory = 64 << 20
	// remember is how long a round may be recalled.
	remember = 5 * time.Second
)

// memory keeps the latest rounds, and the account of what they hold.
type memory struct {
	mu   sync.Mutex
	held int64
	// kept is in the order of their ends.
	kept []*kept
}

type kept struct {
	questions []answers.Question
	round     *answers.Round
	held      int64
	// users counts the requests that have the round. It is freed once there are none, and it is over.
	users int
	over  bool
}

func (m *memory) recall(ctx context.Context, questions []answers.Question) *answers.Round {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, k := range m.kept {
		if !k.over && slices.Equal(k.questions, questions) {
			m.lend(ctx, k)
			return k.round
		}
	}
	return nil
}

func (m *memory) keep(ctx context.Context, questions []answers.Question, round *answers.Round, held int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, k := range m.kept {
		k.over = k.over || slices.Equal(k.questions, questions)
	}
	k := &kept{questions: questions, round: round, held: held}
	m.lend(ctx, k)
	m.kept = append(m.kept, k)
	m.free()
	time.AfterFunc(remember, func() { m.change(func() { k.over = true }) })
}

func (m *memory) lend(ctx context.Context, k *kept) {
	k.users++
	context.AfterFunc(ctx, func() { m.change(func() { k.users-- }) })
}

func (m *memory) change(edit func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	edit()
	m.free()
}

// free drops the rounds that are over, and the oldest others while too much is held.
func (m *memory) free() {
	m.kept = slices.DeleteFunc(m.kept, func(k *kept) bool {
		if k.users > 0 || !k.over && m.held <= maxMemory {
			return false
		}
		// Its timer still points to it.
		m.held, k.round = m.held-k.held, nil
		return true
	})
}

// add changes the account, and reports whether it is within its limit.
func (m *memory) add(n int64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held += n; m.held > maxMemory {
		m.free()
	}
	return m.held <= maxMemory
}

// share is one round's part of the account. Past a limit, it gives the whole round up.
type share struct {
	memory     *memory
	read, held atomic.Int64
	giveUp     context.CancelCauseFunc
}

func (s *share) release(n int64) {
	s.held.Add(-n)
	s.memory.add(-n)
}

// meter reads one answer, and pays for it as it comes.
type meter struct {
	io.Reader
	share *share
	held  int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if m.share.read.Add(int64(n)) > maxRead {
		return n, m.fail(fmt.Errorf("the answers have more than %d MiB together", maxRead>>20))
	} else if err := m.hold(int64(n)); err != nil {
		return n, err
	}
	return n, err
}

func (m *meter) hold(n int64) error {
	m.held += n
	switch round, fits := m.share.held.Add(n), m.share.memory.add(n); {
	case round > maxHeld:
		return m.fail(fmt.Errorf("the answers would take more than %d MiB to hold", maxHeld>>20))
	case !fits:
		return m.fail(fmt.Errorf("the answers for this and other roles would take more than %d MiB to hold", maxMemory>>20))
	}
	return nil
}

func (m *meter) fail(err error) error {
	m.share.giveUp(err)
	return err
}
