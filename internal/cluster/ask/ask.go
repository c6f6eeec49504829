// Package ask sends probes to pods, within limits of time and memory that no pod can stretch.
package ask

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/plimsoll-io/plimsoll/internal/model/answers"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
)

const (
	// timeout leaves half of the guard's time for the rest of a decision.
	timeout   = time.Second
	maxAnswer = 4 << 20
	// One round asks at most maxPods, reads at most maxRead, and holds at most maxHeld.
	maxPods = 100
	maxRead = 16 << 20
	maxHeld = 32 << 20
)

// Sender sends one question. Its error says what the pod did, and quotes nothing that it sent. A
// bounds.UnavailableError means that no pod can be asked.
type Sender func(context.Context, answers.Question) (*http.Response, error)

// Asker is an answers.Asker.
type Asker struct {
	Send Sender
	// Loopback lets probes go to loopback addresses.
	Loopback bool

	memory memory
}

// Recall implements answers.Asker.
func (a *Asker) Recall(ctx context.Context, questions []answers.Question) *answers.Round {
	return a.memory.recall(ctx, questions)
}

// Ask implements answers.Asker.
func (a *Asker) Ask(ctx context.Context, questions []answers.Question) *answers.Round {
	round := &answers.Round{Began: time.Now()}
	if len(questions) > maxPods {
		round.Unknown = fmt.Sprintf("the role has %d running pods, and a step asks at most %d", len(questions), maxPods)
		return round
	}
	wait := timeout
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)*2/3)
	}
	whole, giveUp := context.WithCancelCause(context.WithoutCancel(ctx))
	defer giveUp(nil)
	asking, cancel := context.WithTimeout(whole, wait)
	defer cancel()

	share := &share{memory: &a.memory, giveUp: giveUp}
	round.Replies = make([]answers.Reply, len(questions))
	var replies sync.WaitGroup
	for i, q := range questions {
		replies.Go(func() {
			reply, m := &round.Replies[i], &meter{share: share}
			var err error
			if reply.Value, err = a.one(asking, q, m); bounds.IsUnavailable(err) {
				giveUp(err)
			} else if errors.Is(err, context.DeadlineExceeded) {
				err = fmt.Errorf("did not answer within %s", wait.Round(100*time.Millisecond))
			}
			if reply.Question = q; err != nil {
				reply.Silence = err.Error()
				share.release(m.held)
			}
		})
	}
	replies.Wait()
	if err := context.Cause(whole); err != nil {
		round.Unknown, round.Replies = err.Error(), nil
		share.release(share.held.Load())
	}
	a.memory.keep(ctx, questions, round, share.held.Load())
	return round
}

func (a *Asker) one(ctx context.Context, q answers.Question, m *meter) (any, error) {
	if why := q.Forbidden(a.Loopback); why != "" {
		return nil, errors.New("was not asked, since " + why)
	}
	response, err := a.Send(ctx, q)
	if err != nil {
		return nil, cause(ctx, err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("answered with status %d", response.StatusCode)
	}
	m.Reader = io.LimitReader(response.Body, maxAnswer+1)
	body, err := io.ReadAll(m)
	if err != nil {
		return nil, cause(ctx, errors.New("broke its answer off"))
	} else if len(body) > maxAnswer {
		return nil, fmt.Errorf("answered with more than %d MiB", maxAnswer>>20)
	}
	weight := answers.Weight(body, q.Format)
	if weight+m.held > maxHeld {
		return nil, fmt.Errorf("answered with what would take more than %d MiB to hold", maxHeld>>20)
	} else if err := m.hold(weight); err != nil {
		return nil, err
	}
	return answers.Parse(body, q.Format)
}

// cause prefers the end of a context to the error that it has brought about.
func cause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}
