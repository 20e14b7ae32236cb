package main

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"segue/protocol"
)

// Locate takes FILE:OFFSET, a GTID set, or a time. For a time it gives the start of the file that was then in use.
func (s *source) Locate(ctx context.Context, startFrom string, at time.Time) (string, error) {
	if err := s.checkLogPrerequisites(ctx); err != nil {
		return "", err
	}
	start := position{Server: s.instance}
	if !at.IsZero() {
		file, err := s.fileInUseAt(ctx, at)
		start.coordinates = coordinates{File: file, Offset: firstOffset}
		return start.String(), err
	}
	file, offset, _ := strings.Cut(startFrom, ":")
	if n, err := strconv.ParseUint(offset, 10, 32); err == nil && strings.Contains(file, ".") {
		start.coordinates = coordinates{File: file, Offset: n}
		return start.String(), nil
	}
	if _, err := mysql.ParseGTIDSet(s.flavour(), startFrom); err != nil {
		return "", protocol.Errorf(protocol.ExitUsage, "start_from is %q", startFrom).WithRemedy("Use now, a time, FILE:OFFSET or a GTID set.")
	}
	return position{GTID: &startFrom}.String(), nil
}

func (s *source) fileInUseAt(ctx context.Context, at time.Time) (string, error) {
	files, err := s.queryRows(ctx, "SHOW BINARY LOGS")
	if err != nil {
		return "", s.withLogRemedy(err)
	}
	for _, file := range slices.Backward(files) {
		if created, err := s.fileCreated(ctx, file[0]); err != nil || int64(created) < at.Unix() {
			return file[0], err
		}
	}
	return "", protocol.Errorf(protocol.ExitLogLost, "start_from is before the oldest binlog").WithRemedy("Start from now, or with a first copy.")
}
