package manual

import "testing"

func listAndDropSlots(t *testing.T, s *shell) {
	s.shop(t, nil)
	s.swaps = append(s.swaps, "segue_shop", "segue_"+s.Name)
	s.run(t, runShop)
	s.next(t, "segue slots", "NAME", "DATABASE", "PIPELINE", "DESTINATION", "SLOT", "PUBLICATION", "BEHIND", "RETAINS", "segue_"+s.Name, "idle")
	s.next(t, "--drop")
	wantValue(t, s.Source, countSlots, "0")
	s.run(t, runShop)
	s.Equal(t)
}
