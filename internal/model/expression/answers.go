package expression

import (
	"fmt"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/plimsoll-io/plimsoll/internal/model/answers"
)

// samplePrice is for parsing one line of metrics, besides its bytes.
const samplePrice = 30

func (a *activation) answers() ([]any, error) {
	all, err := a.Answers()
	shown := make([]any, len(all))
	for i := range all {
		shown[i] = a.present(all[i])
	}
	return shown, err
}

// present gives an answer as an expression sees it.
func (a *activation) present(answer any) any {
	if lines, ok := answer.(answers.Metrics); ok {
		return metrics{types.NewDynamicMap(types.DefaultTypeAdapter, lines), lines, a.Budget}
	}
	return answer
}

// metrics is a map that parses a series when it is read, and pays for that first.
type metrics struct {
	traits.Mapper
	lines  answers.Metrics
	budget *Budget
}

func (m metrics) Find(key ref.Val) (ref.Val, bool) {
	lines, found := m.lines[textOf(key)]
	if !found {
		return nil, false
	}
	for _, line := range lines {
		m.budget.spent += samplePrice + int64(len(line))/bytesPerUnit
	}
	if err := m.budget.check(); err != nil {
		return types.WrapErr(err), true
	}
	samples, err := answers.Samples(lines)
	if err != nil {
		return types.WrapErr(variableError{fmt.Errorf("a pod %w", err)}), true
	}
	return types.DefaultTypeAdapter.NativeToValue(samples), true
}

func (m metrics) Get(key ref.Val) ref.Val {
	if value, found := m.Find(key); found {
		return value
	}
	return m.Mapper.Get(key)
}
