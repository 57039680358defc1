package logread

import "strings"

// Python prints a built-in class bare, and any other with its module, unless the main program defines it.
var (
	pythonBugs = setOf(`AssertionError TypeError AttributeError NameError UnboundLocalError IndexError
		ZeroDivisionError RecursionError NotImplementedError SyntaxError IndentationError TabError ImportError
		ModuleNotFoundError SystemError`)

	// The errors of I/O, timeouts and signals: the built-in ones, then packages, and the names that these give them.
	builtinIO = setOf(`OSError IOError BlockingIOError EOFError TimeoutError BrokenPipeError ConnectionError
		ConnectionAbortedError ConnectionRefusedError ConnectionResetError KeyboardInterrupt SystemExit`)
	ioPackages = setOf(`asyncio concurrent http multiprocessing smtplib socket ssl subprocess urllib xmlrpc sqlite3
		aio_pika aiohttp aiokafka aiomysql aioredis aiormq amqp anyio asyncpg billiard botocore cassandra celery
		clickhouse_driver django elastic_transport elasticsearch etcd etcd3 eventlet fastapi gevent google grpc
		gunicorn h11 h2 httpcore httplib2 httpx kafka kazoo kombu mysql MySQLdb nats neo4j OpenSSL opensearchpy
		peewee pg8000 pika psycopg psycopg2 psycopg_pool pymemcache pymongo pymysql pyodbc redis requests
		sqlalchemy starlette tenacity tornado trio twisted urllib3 uvicorn valkey websocket websockets werkzeug zmq`)
	ioNames = setOf(`timeout gaierror herror Timeout TimeoutExpired TimeoutException CancelledError Cancelled
		ConnectError ConnectTimeout ConnectTimeoutError ReadTimeout ReadTimeoutError WriteTimeout PoolTimeout
		ReadError WriteError NetworkTimeout SocketTimeoutError ServerTimeoutError ConnectionTimeout
		ConnectionTimeoutError ServerSelectionTimeoutError KafkaTimeoutError KazooTimeoutError RequestTimeout
		NewConnectionError NameResolutionError MaxRetryError RetryError ProtocolError RemoteProtocolError
		LocalProtocolError IncompleteRead IncompleteReadError ChunkedEncodingError BadStatusLine BadHttpMessage
		CannotSendRequest ResponseNotReady RemoteDisconnected URLError HTTPError HTTPException HTTPStatusError
		HTTPClientError HTTPTimeoutError SSLError SSLEOFError SSLZeroReturnError SSLSyscallError SysCallError
		SSLCertVerificationError ClientConnectionError ClientConnectorError ClientConnectorDNSError ClientOSError
		ClientConnectionResetError ClientResponseError ClientPayloadError ClientDisconnect ClientDisconnected
		ServerDisconnectedError SMTPServerDisconnected SMTPConnectError WebSocketDisconnect DisconnectionError
		ConnectionClosed ConnectionClosedError ConnectionClosedOK ConnectionClosedByBroker ConnectionDone
		ConnectionLost ConnectionLoss ConnectionFailure ConnectionFailed ConnectionFailedError ConnectionException
		ConnectionForced ConnectionDoesNotExistError ConnectionFailureError CannotConnectNow CannotConnectNowError
		MaxConnectionsError TooManyConnections TooManyConnectionsError AutoReconnect AMQPConnectionError
		AMQPHeartbeatTimeout IncompatibleProtocolError KafkaConnectionError EndpointConnectionError
		WebSocketConnectionClosedException WebSocketTimeoutException OperationalError Unavailable
		ServiceUnavailable`)
)

func isPythonIO(class string) bool {
	top, _, qualified := strings.Cut(class, ".")
	name := class[strings.LastIndexByte(class, '.')+1:]
	return builtinIO[class] || qualified && ioPackages[top] && (builtinIO[name] || ioNames[name])
}

// isPythonLoss also goes by the line that names the class. The name of a program's own class tells nothing.
func isPythonLoss(class, said string) bool {
	top, _, _ := strings.Cut(class, ".")
	if !ioPackages[top] {
		return isPythonIO(class) || !pythonBugs[class] && !isDataError(class) && TellsOfLoss(said[len(class):])
	}
	return isPythonIO(class) || IsLoss(class, said)
}
