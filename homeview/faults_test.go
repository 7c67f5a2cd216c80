package homeview

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// eachFault runs body with each level failing, and with each hanging.
func eachFault(t *testing.T, levels []string, body func(m *machine, level string, fault error)) {
	for _, level := range levels {
		for _, fault := range []error{syscall.EIO, syscall.EACCES, errHang} {
			t.Run(fmt.Sprint(level, " ", fault), func(t *testing.T) {
				onMachine(t, func(m *machine) { body(m, level, fault) })
			})
		}
	}
}

var homeLevels = []string{"/", "/users", "/users/me"}

func TestUnreadChainLeavesEveryViewUnknownUntilItAnswers(t *testing.T) {
	eachFault(t, homeLevels, func(m *machine, level string, fault error) {
		m.link("/users/me/vault", "/p/store")
		m.fail(level, fault)
		m.equal("placing is bounded", m.place("Read(~/vault)") <= host.Patience, true)
		m.equal("whole", m.placement.Whole(), false)
		start := time.Now()
		for range 100 {
			m.equal("unread", m.find("/p/f").Unread(), level)
		}
		m.equal("time spent on later judgments", time.Since(start), time.Duration(0))
		m.equal("at most one lookup is hung", m.hung <= 1, true)

		m.mend()
		m.allowed("/p/f", "/p/vault")
		m.denied("/p/store/k")
	})
}

func TestHomeIsReadAgainOnceItsHungMountIsReplaced(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.fail("/users", errHang)
		m.place()
		m.fail("/users", nil)
		m.equal("unread", m.find("/p/f").Unread(), "/users")
		m.remounts.Add(1)
		m.allowed("/p/f")
	})
}

func TestCompleteChainIsRemembered(t *testing.T) {
	eachFault(t, homeLevels[1:], func(m *machine, level string, fault error) {
		m.link("/users/me/vault", "/p/store")
		m.bind("/users/me", "/p/me")
		m.place("Read(~/vault)")
		m.fail(level, fault)
		m.place()
		m.equal("whole", m.placement.Whole(), false)
		m.allowed("/p/f")
		m.denied("/p/store/k", "/p/me/vault")
		calls := m.calls
		m.placement.Retry(m.Context())
		m.equal("lookups for a retry", m.calls-calls, 0)
	})
}

func TestUnreadFolderCostsOnlyWhatIsBelowIt(t *testing.T) {
	eachFault(t, []string{"/p/a", "/p/a/b"}, func(m *machine, level string, fault error) {
		m.mkdir("/p/a/b")
		m.place()
		m.fail(level, fault)
		m.equal("unread", m.find("/p/a/b/c").Child("d", tables.Identity{}).Unread(), level)
		m.allowed("/p/other")
	})
}

func TestAbsenceIsAnAnswer(t *testing.T) {
	for _, errno := range []error{syscall.ENOENT, syscall.ENOTDIR, syscall.ENAMETOOLONG} {
		onMachine(t, func(m *machine) {
			m.fail("/users", errno)
			m.place()
			m.equal("whole", m.placement.Whole(), true)
			m.allowed("/p/f", "/users/me/f")
		})
	}
}

func TestBrokenAuxiliaryHomeCostsThatHomeAlone(t *testing.T) {
	eachFault(t, []string{"/net", "/net/acct"}, func(m *machine, level string, fault error) {
		m.account = "/net/acct"
		m.bind("/net/acct", "/p/acct")
		m.link("/users/me/vault", "/p/store")
		m.fail(level, fault)
		m.equal("placing is bounded", m.place("Read(~/vault)") <= auxiliaryPatience, true)
		m.equal("time to place again", m.place(), time.Duration(0))
		m.equal("whole", m.placement.Whole(), false)
		m.allowed("/p/vault")
		m.denied("/p/store/k")

		m.mend()
		m.place()
		m.equal("whole", m.placement.Whole(), true)
		m.fail(level, fault)
		m.place()
		m.denied("/p/acct/vault")
	})
}

func TestSlowAuxiliaryHomeGetsItsTimeOnce(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.account = "/acct"
		m.mkdir("/acct")
		for _, at := range []string{accountLookup, "/acct", "/acct/a", "/acct/b"} {
			m.fail(at, errSlow)
		}
		m.equal("time", m.place("Read(~/a)", "Read(~/b)"), auxiliaryPatience)
		m.mend()
		m.denied("/acct/a")
	})
}

func TestHeadIsPlacedAsFarAsItCanBeFollowed(t *testing.T) {
	eachFault(t, []string{"/p/mid"}, func(m *machine, level string, fault error) {
		m.link("/p/keys", "old")
		m.link("/p/mid", "end")
		m.place("Read(/keys/*.pem)")
		m.link("/p/keys", "mid/sub")
		m.fail(level, fault)
		m.place()
		m.equal("whole", m.placement.Whole(), false)
		m.mend()
		m.denied("/p/mid/sub/a.pem")
		m.allowed("/p/end/sub/a.pem")
		m.place()
		m.equal("whole", m.placement.Whole(), true)
		m.fail(level, fault)
		m.place()
		m.denied("/p/end/sub/a.pem")
	})
}

func TestLoopOfLinksEnds(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.link("/p/a", "b")
		m.link("/p/b", "a")
		m.place("Read(/a/k)")
		m.equal("whole", m.placement.Whole(), false)
		m.expect(tables.Write, true, "/p/a", "/p/b")
	})
}

func TestHungFolderDoesNotPileUpLookups(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.mkdir("/p/net")
		m.place()
		for i := range 100 {
			at := fmt.Sprint("/p/net/", i)
			m.fail(at, errHang)
			m.equal("unread", m.find(at).Unread(), at)
		}
		m.equal("hung lookups", m.hung, maxHungInFolder)
		m.allowed("/p/f")
	})
}
