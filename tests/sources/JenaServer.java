// Jena's query engine behind the SPARQL protocol, on loopback. Debian packages the engine but not Fuseki.
// POST /sparql runs a query, POST /parse only parses it, and PUT /data replaces the data with TriG.

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.*;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.jena.query.*;
import org.apache.jena.riot.*;
import org.apache.jena.riot.resultset.ResultSetLang;
import org.apache.jena.sparql.core.*;

public class JenaServer {
    static final int MAX_FORM_BYTES = 1024 * 1024; // as in Fuseki 4.5
    static DatasetGraph data;

    public static void main(String[] arguments) throws IOException {
        data = DatasetGraphFactory.createTxnMem();
        var server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])), 0);
        server.createContext("/", exchange -> {
            try {
                handle(exchange);
            } catch (RuntimeException error) {
                int status = error instanceof QueryException || error instanceof RiotException ? 400 : 500;
                reply(exchange, status, "text/plain", error.toString().getBytes(StandardCharsets.UTF_8));
            }
        });
        server.start();
        System.out.println("Listening");
    }

    static void handle(HttpExchange exchange) throws IOException {
        byte[] body = exchange.getRequestBody().readAllBytes();
        String path = exchange.getRequestURI().getPath();
        if (path.equals("/data")) {
            data = DatasetGraphFactory.createTxnMem();
            data.executeWrite(() -> RDFParser.source(new ByteArrayInputStream(body)).lang(Lang.TRIG).parse(data));
            reply(exchange, 200, "text/plain", "Loaded".getBytes());
        } else if (body.length > MAX_FORM_BYTES) {
            reply(exchange, 400, "text/plain", "Form too large".getBytes());
        } else {
            var form = parseForm(new String(body, StandardCharsets.UTF_8));
            Query query = QueryFactory.create(form.get("query").get(0), Syntax.syntaxSPARQL_11);
            if (path.equals("/parse")) reply(exchange, 200, "text/plain", "Valid".getBytes());
            else runQuery(exchange, query, form);
        }
    }

    static void runQuery(HttpExchange exchange, Query query, Map<String, List<String>> form) throws IOException {
        var description = DatasetDescription.create(
            form.getOrDefault("default-graph-uri", List.of()), form.getOrDefault("named-graph-uri", List.of()));
        if (description.isEmpty() && query.hasDatasetDescription()) description = query.getDatasetDescription();
        DatasetGraph visible = description.isEmpty() ? data : DynamicDatasets.dynamicDataset(description, data, false);
        query.getGraphURIs().clear(); // FROM selects among the loaded graphs, and fetches nothing
        query.getNamedGraphURIs().clear();
        var response = new ByteArrayOutputStream();
        data.executeRead(() -> {
            try (var execution = QueryExecutionFactory.create(query, DatasetFactory.wrap(visible))) {
                if (query.isSelectType()) ResultSetMgr.write(response, execution.execSelect(), ResultSetLang.RS_JSON);
                else if (query.isAskType()) ResultSetMgr.write(response, execution.execAsk(), ResultSetLang.RS_JSON);
                else if (query.isDescribeType()) RDFDataMgr.write(response, execution.execDescribe(), Lang.TURTLE);
                else RDFDataMgr.write(response, execution.execConstruct(), Lang.TURTLE);
            }
        });
        boolean isTable = query.isSelectType() || query.isAskType();
        reply(exchange, 200, isTable ? "application/sparql-results+json" : "text/turtle", response.toByteArray());
    }

    static Map<String, List<String>> parseForm(String body) {
        var fields = new HashMap<String, List<String>>();
        for (String field : body.split("&")) {
            String[] pair = field.split("=", 2);
            String value = URLDecoder.decode(pair[1], StandardCharsets.UTF_8);
            fields.computeIfAbsent(pair[0], name -> new ArrayList<>()).add(value);
        }
        return fields;
    }

    static void reply(HttpExchange exchange, int status, String mediaType, byte[] body) throws IOException {
        exchange.getResponseHeaders().set("Content-Type", mediaType);
        exchange.sendResponseHeaders(status, body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
    }
}
