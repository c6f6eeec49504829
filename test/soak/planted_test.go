//go:build soak

package soak

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
)

// planted holds a fault for each of some roles: what it does to the role's ledger on the way to kube-apiserver,
// and what the checker must then say. Those without the first are planted by the test itself.
var planted = map[string]struct {
	spoil     func(*ledger.Ledger)
	violation string
}{
	"steady":   {func(l *ledger.Ledger) { l.Groups, l.Direct = nil, nil }, "a write broke the bounds"},
	"pair":     {func(l *ledger.Ledger) { l.Lone = nil }, "a write broke the bounds"},
	"raft":     {nil, "a step lost the product its quorum"},
	"released": {nil, "a refused release changed an object"},
	"paced":    {func(l *ledger.Ledger) { l.LastDown, l.LastUp = metav1.MicroTime{}, metav1.MicroTime{} }, "a step came too soon"},
	"quorum":   {func(l *ledger.Ledger) { l.Seen = nil }, "a step lost the majority"},
	"haltedone": {func(l *ledger.Ledger) {
		// Until its count is stored, a group is not stopped. So the count is spoilt only afterwards.
		for i, earlier := range l.Earlier {
			if earlier.Phase != ledger.Stopping {
				l.Earlier[i].Replicas = 1
			}
		}
	}, "a group lost its earlier count"},
}

func TestTheCheckerFindsPlantedFaults(t *testing.T) {
	named := func(roles []*role, name string) int {
		return slices.IndexFunc(roles, func(role *role) bool { return role.name == name })
	}
	roles := slices.DeleteFunc(allRoles(), func(role *role) bool { return planted[role.name].violation == "" })
	// The product's members are miscounted, and releases are judged only write by write.
	roles[named(roles, "raft")].spec.ScaleDown.Members = "1"
	r := start(t, roles, "guard: {helm: false}")
	defer r.delayLater()()
	for _, replica := range r.cluster.Replicas {
		replica.Intercept(r.spoilLedgers)
	}
	// A request that met a resume would excuse a wrong count, so the role that is stopped gets none meanwhile.
	missed, i := slices.Clone(r.roles), named(r.roles, "haltedone")
	halter := &disturber{run: r, role: r.roles[i], random: random(0)}
	r.roles = slices.Delete(r.roles, i, i+1)
	for round := 0; round < 20 && len(missed) > 0; round++ {
		stop := r.load()
		for range 10 {
			r.ask(caller{r.direct, person}, halter.role, 0, 4, halter.random)
			halter.stop()
		}
		stop()
		missed = slices.DeleteFunc(missed, func(role *role) bool {
			violations, _ := r.judge(role)
			found := slices.ContainsFunc(violations, func(v string) bool { return strings.HasPrefix(v, planted[role.name].violation) })
			if found {
				t.Logf("%q was found within %d requests", planted[role.name].violation, r.answered.Load())
			}
			return found
		})
		r.roles = slices.DeleteFunc(slices.Clone(missed), func(role *role) bool { return role == halter.role && len(missed) > 1 })
	}
	for _, role := range missed {
		t.Errorf("the checker never said that %s", planted[role.name].violation)
	}
}

func (r *run) spoilLedgers(w http.ResponseWriter, req *http.Request, apiserver http.Handler) {
	if req.Method != http.MethodGet && strings.Contains(req.URL.Path, "/ledgers") {
		var stored ledger.Ledger
		if err := json.NewDecoder(req.Body).Decode(&stored); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if spoil := planted[stored.Name].spoil; spoil != nil {
			spoil(&stored)
		}
		body, err := json.Marshal(&stored)
		if err != nil {
			r.Error(err)
		}
		req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	apiserver.ServeHTTP(w, req)
}
