package report

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"k8s.io/apimachinery/pkg/types"
)

func TestARolesSeriesEndsWithItsTrouble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &roleRefusals{counts: map[roleSeries]roleCount{}}
		refuse := func(role int) {
			r.add(roleSeries{types.NamespacedName{Namespace: "shop", Name: fmt.Sprint("r", role)}, Denied, "Floor"})
		}
		for role := range maxRoleSeries + 5 {
			refuse(role)
		}
		if n := testutil.CollectAndCount(r); n != maxRoleSeries {
			t.Errorf("there are %d series, not the most that are allowed", n)
		}
		time.Sleep(roleSeriesLife / 2)
		refuse(0)
		time.Sleep(roleSeriesLife/2 + time.Second)
		// ToFloat64 panics unless exactly one series is left.
		if total := testutil.ToFloat64(r); total != 2 {
			t.Errorf("the role that refused twice has a count of %v", total)
		}
	})
}
