package main

import (
	"cmp"
	"errors"
	"slices"

	"github.com/go-sql-driver/mysql"

	"segue/protocol"
	"segue/protocol/transport"
)

// The server's error numbers.
const (
	codeDatabaseDenied    = 1044
	codeLoginDenied       = 1045
	codeNullInColumn      = 1048
	codeNoDatabase        = 1049
	codeTooManyColumns    = 1117
	codeRowTooLong        = 1118
	codeTableDenied       = 1142
	codeColumnDenied      = 1143
	codeNoTable           = 1146
	codeLockTimeout       = 1205
	codeDeadlock          = 1213
	codeNeedsPrivilege    = 1227
	codeInvalidView       = 1356
	codeInsecureTransport = 3159
)

// repeatedCodes say that what a statement makes is there, or that what it renames or removes is not.
var repeatedCodes = []uint16{
	1050,       // table
	1054, 1060, // column
	1061, 1091, // index, column or constraint
	1141, 1147, // grant
	1359, 1360, // trigger
	1826, 3821, 3822, 3940, // constraint
}

// transientCodes say that the server was stopped, full or read-only, or that the statement was cut off.
var transientCodes = []uint16{1021, 1030, 1037, 1041, 1053, 1114, 1158, 1159, 1160, 1161, 1290, 1317, 1836, 1927, 1969, 3024, codeLockTimeout, codeDeadlock}

// localRefusedCodes say that LOAD DATA LOCAL is not allowed.
var localRefusedCodes = []uint16{1148, 3948, 4166}

// alteredCodes warn of a value that was cut, rounded or replaced.
var alteredCodes = []uint16{1264, 1265, 1292, 1300, 1301, 1366, 1406}

// errorCode returns the number of an error that the server reported, or 0.
func errorCode(err error) uint16 {
	var failure *mysql.MySQLError
	if errors.As(err, &failure) {
		return failure.Number
	}
	return 0
}

func (*dialect) Repeated(err error) bool { return slices.Contains(repeatedCodes, errorCode(err)) }

func (*dialect) Refusal(err error) string {
	var failure *mysql.MySQLError
	if !errors.As(err, &failure) || slices.Contains(transientCodes, failure.Number) {
		return ""
	}
	return failure.Message
}

func explainConnect(err error) error {
	switch errorCode(err) {
	case codeLoginDenied:
		return protocol.Errorf(protocol.ExitUsage, "%w", err).WithRemedy("Check the user and the password, and whether the account requires TLS or a client certificate.")
	case codeInsecureTransport:
		return protocol.Errorf(protocol.ExitUsage, "%w", err).WithRemedy("Put sslmode=verify-full or sslmode=require in url.")
	default:
		return cmp.Or(transport.Explain(err), err)
	}
}

// explainDDL gives a remedy to the failures that any statement of a step may meet.
func explainDDL(err error) error {
	switch errorCode(err) {
	case codeDatabaseDenied, codeTableDenied, codeColumnDenied:
		return protocol.Errorf(protocol.ExitUsage, "%w", err).
			WithRemedy("The target's user needs SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP, INDEX and CREATE TEMPORARY TABLES on the database.")
	case codeRowTooLong:
		return protocol.Errorf(protocol.ExitUsage, "%w", err).
			WithRemedy("For a table this wide, grant the target's user SESSION_VARIABLES_ADMIN, or set innodb_strict_mode = OFF on the server. Or leave some columns out.")
	case codeTooManyColumns:
		return protocol.Errorf(protocol.ExitUsage, "%w", err).WithRemedy("An InnoDB table has at most 1,017 columns. Leave some out.")
	default:
		return err
	}
}
