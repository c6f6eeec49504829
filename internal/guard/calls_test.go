package guard

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/clock"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/list"
	"github.com/plimsoll-io/plimsoll/internal/model/webhooks"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
	"github.com/plimsoll-io/plimsoll/test/memory"
)

// served is a guard with the StatefulSet a at 5, under a role with a floor of 3.
type served struct {
	*testing.T
	*memory.Cluster
	hooks *memory.Webhooks
	guard *Guard
}

func serve(t *testing.T, spec string) served {
	s := served{T: t, Cluster: memory.New(clock.RealClock{}), hooks: &memory.Webhooks{}}
	s.Put(memory.StatefulSet("a", 5))
	s.Put(memory.Role("r", "floor: 3, "+spec))
	r := s.Start()
	s.guard = &Guard{Lookups: r.Lookups, Admitter: r.Admitter, Webhooks: s.hooks}
	s.hooks.Put(memory.Chart())
	s.write(s.hooks.Stored.Validating, "first")
	s.write(s.hooks.Stored.Mutating, "mutating")
	return s
}

func (s served) write(config *webhooks.Config, secret string, entries ...list.Entry) {
	s.hooks.Put(s.hooks.Stored.Wanted(config, webhooks.Part{Secret: secret, List: new(list.Make([][]list.Entry{entries}, list.Users{}, list.Capacity))}, time.Now()))
}

func (s served) openPath() string { return *s.hooks.Validating.Webhooks[0].ClientConfig.Service.Path }

// post asks for a count of 1, and gives the answer in one line.
func (s served) post(path string) string {
	before := s.Now().Workloads["a"]
	req := memory.Review(bounds.Write{Before: before, After: before.Written(1, before.ResourceVersion)}, true)
	recorder, body := httptest.NewRecorder(), raw(admissionv1.AdmissionReview{Request: req}).Raw
	s.guard.ServeHTTP(recorder, HideSecret(httptest.NewRequestWithContext(s.Context(), http.MethodPost, path, bytes.NewReader(body))))
	var review admissionv1.AdmissionReview
	if recorder.Code != http.StatusOK {
		return strings.TrimSpace(recorder.Body.String())
	}
	err := json.Unmarshal(recorder.Body.Bytes(), &review)
	return outcome(review.Response, err)
}

func (s served) answers(path, want string) {
	s.Helper()
	if got := s.post(path); !strings.HasPrefix(got, want) {
		s.Errorf("%s: got %q, want %q", path, got, want)
	}
}

func TestOnlyTheSecretIsAnswered(t *testing.T) {
	s := serve(t, "")
	s.answers(s.openPath(), "denied")
	for _, path := range []string{"/guard/", "/guard/open", "/guard/open/", "/guard/open/guess", "/guard/open/mutating", "/guard/clamp/first", "/guard/first"} {
		s.answers(path, "Unauthorized")
	}
	// kube-apiserver has a new secret that the watch has yet to bring.
	first := s.openPath()
	s.hooks.Behind = new(s.hooks.Stored)
	s.write(s.hooks.Stored.Validating, "second")
	s.answers(s.openPath(), "denied")
	s.answers(first, "denied")

	hidden := HideSecret(httptest.NewRequestWithContext(t.Context(), http.MethodPost, s.openPath()+"?timeout=3s", nil))
	if shown := hidden.RequestURI + hidden.URL.String(); strings.Contains(shown, "second") || !strings.Contains(shown, "timeout=3s") {
		t.Error("the filters see", shown)
	}
}

func TestOneOfTwoCallsJudges(t *testing.T) {
	s := serve(t, "")
	unlisted := s.openPath()
	s.write(s.hooks.Stored.Validating, "first", list.Entry{
		ID:     list.ID{Page: list.Page{Resource: workloads.StatefulSet.GVR(), Path: ".spec.replicas", Scale: true}, Namespace: memory.Namespace, Name: "a"},
		Leeway: constraints.Leeway{DownTo: 3},
	})
	s.answers("/guard/"+string(webhooks.RouteClosed)+"/first", "denied")
	s.answers(s.openPath(), "passed")
	// This is from a kube-apiserver that does not go by that list yet.
	s.answers(unlisted, "denied")
	// Somebody has taken the list out, and left the path.
	edited := s.hooks.Validating.DeepCopy()
	edited.Webhooks = edited.Webhooks[:len(edited.Webhooks)-1]
	s.hooks.Put(edited)
	s.answers(s.openPath(), "denied")
}

func TestAFinalCountIsNotClamped(t *testing.T) {
	s := serve(t, "directWrites: Clamp")
	s.answers("/guard/clamp/mutating", "clamped")
	s.answers(s.openPath(), "denied: Plimsoll could not check this write against role r in time (its count is to be clamped to 3")
	s.write(s.hooks.Stored.Mutating, "mutating", list.Clamps(memory.Namespace, nil, nil, []*workloads.Group{workloads.Whole(s.Now().Workloads["a"])})...)
	s.answers(s.openPath(), "denied: Nothing was changed. Requested 1 replica, but role r has a floor of 3. A count of 3 would pass now. It could not be clamped")
}
