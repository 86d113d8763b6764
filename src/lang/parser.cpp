#include <algorithm>
#include <map>
#include <numbers>
#include <optional>
#include <utility>

#include "core/type.hpp"
#include "headrace/extents.hpp"
#include "ir/arithmetic.hpp"
#include "lang/functions.hpp"
#include "lang/syntax.hpp"

namespace headrace::lang {
namespace {

constexpr int max_nodes = 2048;
constexpr int max_nesting = 64;

template <class Value>
using Table = std::initializer_list<std::pair<std::string_view, Value>>;

template <class Value>
std::optional<Value> look_up(std::string_view name, Table<Value> table) {
  for (const auto& [key, value] : table) {
    if (key == name) return value;
  }
  return std::nullopt;
}

std::optional<Type> type_named(std::string_view name) {
  static const auto& types = *new auto{detail::device_types(true)};
  for (const Type type : types) {
    if (!detail::is_encoded(type) && name_of(type) == name) return type;
  }
  return look_up<Type>(name, {{"int", Type::i32},
                              {"unsigned", Type::u32},
                              {"long", Type::i64},
                              {"half", Type::f16},
                              {"float", Type::f32},
                              {"double", Type::f64}});
}

std::optional<Literal> constant_named(std::string_view name) {
  using Limits = std::numeric_limits<double>;
  return look_up<Literal>(name, {{"true", {Type::boolean, 1}},
                                 {"false", {Type::boolean, 0}},
                                 {"pi", {Type::f64, ir::to_bits(std::numbers::pi)}},
                                 {"inf", {Type::f64, ir::to_bits(Limits::infinity())}},
                                 {"nan", {Type::f64, ir::to_bits(Limits::quiet_NaN())}}});
}

std::optional<Fold> fold_named(std::string_view name) {
  for (auto fold = Fold::sum; fold != Fold::custom;
       fold = static_cast<Fold>(static_cast<int>(fold) + 1)) {
    if (name_of(fold) == name) return fold;
  }
  return std::nullopt;
}

/// 0 if the token is not a binary operator.
int precedence_of(const Token& token) {
  return look_up<int>(token.text, {{"||", 1},
                                   {"&&", 2},
                                   {"|", 3},
                                   {"^", 4},
                                   {"&", 5},
                                   {"==", 6},
                                   {"!=", 6},
                                   {"<", 7},
                                   {"<=", 7},
                                   {">", 7},
                                   {">=", 7},
                                   {"<<", 8},
                                   {">>", 8},
                                   {"+", 9},
                                   {"-", 9},
                                   {"*", 10},
                                   {"/", 10},
                                   {"%", 10}})
      .value_or(0);
}

bool is_comparison(int precedence) { return precedence == 6 || precedence == 7; }

/// Recursive descent. Each rule returns its node.
class Parser {
 public:
  explicit Parser(const Source& source) : source_{source}, token_{token_at(source, 0)} {}

  Syntax parse() && {
    while (token_.kind != Token::Kind::end) {
      if (accept(";")) continue;
      statement();
      if (token_.kind != Token::Kind::end) expect(";");
    }
    if (syntax_.names.empty()) source_.reject(0, "the text assigns nothing, as y = x + 1; would");
    const auto is_fold = [](const Node& node) { return node.kind == Node::Kind::fold; };
    if (source_.form() != Form::map && std::ranges::none_of(syntax_.nodes, is_fold)) {
      source_.reject(syntax_.names[0].position, "the text has no fold, such as sum(x)");
    }
    return std::move(syntax_);
  }

 private:
  Token peek(const Token& token) const {
    return token_at(source_, token.position + static_cast<int>(token.text.size()));
  }

  Token take() { return std::exchange(token_, peek(token_)); }

  bool accept(std::string_view symbol) {
    if (token_.text != symbol) return false;
    take();
    return true;
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    if (token_.kind == Token::Kind::end)
      source_.reject(token_.position, "expected {}, but the text ends", wanted);
    source_.reject(token_.position, "expected {}, but found '{:.40}'", wanted, token_.text);
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) unexpected(fmt::format("'{}'", symbol));
  }

  Token take_name() {
    if (token_.kind != Token::Kind::name) unexpected("a name");
    if (type_named(token_.text) || constant_named(token_.text)) {
      source_.reject(token_.position, "{} is reserved", token_.text);
    }
    return take();
  }

  void count_part(int position) {
    if (++parts_ > max_nodes) {
      source_.reject(position, "the text has more than {} names, numbers, operators and calls",
                     max_nodes);
    }
  }

  int add(Node node) {
    count_part(node.position);
    syntax_.nodes.push_back(std::move(node));
    return static_cast<int>(syntax_.nodes.size()) - 1;
  }

  int name_number(const Token& token) {
    const auto [entry, is_new] =
        numbers_.emplace(token.text, static_cast<int>(syntax_.names.size()));
    if (is_new) syntax_.names.push_back({std::string{token.text}, token.position});
    return entry->second;
  }

  int read(const Token& token) {
    for (const auto& [name, node] : parameters_) {
      if (name == token.text) return node;
    }
    const int number = name_number(token);
    Name& name = syntax_.names[number];
    if (name.is_assigned) {
      count_part(token.position);
      name.is_result = false;
      return name.node;
    }
    name.is_input = true;
    return add({.kind = Node::Kind::input, .position = token.position, .number = number});
  }

  int call(std::string_view name, int position, std::vector<int> children) {
    const Function* const function = find_function(name, static_cast<int>(children.size()));
    if (!function)
      source_.reject(position, "{}", why_no_function(name, static_cast<int>(children.size())));
    return add({.kind = Node::Kind::call,
                .position = position,
                .children = std::move(children),
                .function = function});
  }

  int cast(Type type, int position, int child) {
    return add({.kind = Node::Kind::cast, .position = position, .children = {child}, .type = type});
  }

  void statement() {
    const int start = token_.position;
    const bool is_declaration = type_named(token_.text) && peek(token_).kind == Token::Kind::name;
    const std::optional<Type> type = is_declaration ? type_named(take().text) : std::nullopt;
    const Token target = take_name();
    const bool is_compound =
        token_.text.size() > 1 && token_.text.ends_with('=') && precedence_of(token_) == 0;
    int node = 0;
    if (is_compound) {
      const Token symbol = take();
      const int old = read(target);
      node =
          call(symbol.text.substr(0, symbol.text.size() - 1), symbol.position, {old, expression()});
    } else {
      expect("=");
      node = expression();
    }
    if (type) node = cast(*type, start, node);
    count_part(target.position);
    Name& name = syntax_.names[name_number(target)];
    name.position = target.position;
    name.is_assigned = name.is_result = true;
    name.node = node;
  }

  int nested(int (Parser::*rule)()) {
    if (++nesting_ > max_nesting)
      source_.reject(token_.position, "the nesting is deeper than {}", max_nesting);
    const int node = (this->*rule)();
    --nesting_;
    return node;
  }

  int expression() {
    const int condition = binary(1);
    const int position = token_.position;
    if (!accept("?")) return condition;
    const int chosen = nested(&Parser::expression);
    expect(":");
    return call("?", position, {condition, chosen, nested(&Parser::expression)});
  }

  int binary(int lowest) {
    int left = unary();
    while (precedence_of(token_) >= lowest) {
      const Token symbol = take();
      const bool compares = is_comparison(precedence_of(symbol));
      const int right = binary(compares ? 8 : precedence_of(symbol) + 1);
      if (compares && is_comparison(precedence_of(token_))) {
        source_.reject(token_.position,
                       "comparisons do not chain: write a {0} b && b {1} c, or (a {0} b) {1} c to "
                       "compare the first one's result",
                       symbol.text, token_.text);
      }
      left = call(symbol.text, symbol.position, {left, right});
    }
    return left;
  }

  int unary() {
    const Token first = token_;
    if (accept("-") || accept("+") || accept("!") || accept("~")) {
      return call(first.text, first.position, {nested(&Parser::unary)});
    }
    if (!accept("(")) return primary();
    if (const auto type = type_named(token_.text); type && peek(token_).text == ")") {
      take();
      take();
      return cast(*type, first.position, nested(&Parser::unary));
    }
    return rest_of_brackets();
  }

  int rest_of_brackets() {
    const int node = nested(&Parser::expression);
    expect(")");
    return node;
  }

  int primary() {
    const Token first = token_;
    const std::optional<Literal> literal =
        first.kind == Token::Kind::number ? first.literal : constant_named(first.text);
    if (literal) return add({.position = take().position, .literal = *literal});
    if (first.kind != Token::Kind::name) unexpected("a value");
    if (peek(first).text != "(") return read(take_name());
    take();
    take();
    if (const auto type = type_named(first.text))
      return cast(*type, first.position, rest_of_brackets());
    if (first.text == "index") return rest_of_index(first.position);
    if (first.text == "fold") return rest_of_custom_fold(first);

    std::vector<int> children;
    while (!accept(")")) {
      if (!children.empty() && !accept(",")) unexpected("',' or ')'");
      children.push_back(nested(&Parser::expression));
    }
    const std::optional<Fold> fold = fold_named(first.text);
    if (fold && (children.size() == 1 || (fold == Fold::var && children.size() == 2))) {
      return add_fold(first, *fold, std::move(children));
    }
    if (fold && fold != Fold::min && fold != Fold::max) {
      source_.reject(first.position, "{} takes 1 argument, but has {}", first.text,
                     children.size());
    }
    return call(first.text, first.position, std::move(children));
  }

  int rest_of_index(int position) {
    if (accept(")")) return add({.kind = Node::Kind::flat_index, .position = position});
    const int sign = accept("-") ? -1 : 1;
    if (token_.kind != Token::Kind::number || token_.literal.type != Type::i64 ||
        token_.literal.bits > max_rank) {
      unexpected("the number of an axis");
    }
    const int axis = sign * static_cast<int>(take().literal.bits);
    expect(")");
    return add({.kind = Node::Kind::axis_index, .position = position, .number = axis});
  }

  int rest_of_custom_fold(const Token& first) {
    std::vector<int> children;
    for (int k = 0; k < 2; ++k) {
      children.push_back(nested(&Parser::expression));
      expect(",");
    }
    const auto outer = std::exchange(parameters_, {});
    for (int k = 0; k < 2; ++k) {
      const Token name = take_name();
      if (k == 1 && name.text == parameters_[0].first)
        source_.reject(name.position, "the two names must differ");
      parameters_.emplace_back(name.text,
                               add({.kind = Node::Kind::parameter, .position = name.position}));
      expect(",");
    }
    children.push_back(rest_of_brackets());
    return add_fold(first, Fold::custom, std::move(children),
                    std::exchange(parameters_, outer)[0].second);
  }

  int add_fold(const Token& first, Fold fold, std::vector<int> children, int parameter = 0) {
    if (source_.form() == Form::map) {
      source_.reject(first.position, "{} of one argument is a fold, which needs a Reduce or a Scan",
                     first.text);
    }
    return add({.kind = Node::Kind::fold,
                .position = first.position,
                .children = std::move(children),
                .number = parameter,
                .fold = fold});
  }

  const Source& source_;
  Token token_;
  Syntax syntax_;
  std::map<std::string_view, int> numbers_;                   // of the names
  std::vector<std::pair<std::string_view, int>> parameters_;  // of the custom fold being read
  int parts_ = 0;
  int nesting_ = 0;
};

}  // namespace

Syntax parse(const Source& source) { return Parser{source}.parse(); }

}  // namespace headrace::lang
